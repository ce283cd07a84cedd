package model

import (
	"hash/maphash"
	"slices"
	"sync"
)

// A Slot remembers one encoding of a message, so that a long conversation is
// not encoded anew for each request. The zero value is empty.
type Slot struct {
	mu sync.Mutex
	// It knows what data was made from, since a changed copy of a message shares the original's slot.
	source source
	calls  []Call
	data   []byte
}

// A source is quick to compare: unchanged strings are equal by their address.
type source struct {
	format                 string
	role                   Role
	text, callID, origin   string
	opaque                 uint64
	prefixChanged, isError bool
}

var opaqueSeed = maphash.MakeSeed()

// Encoded returns m in the named format. It calls encode, unless m's slot holds
// that format of a message that was equal to m in every field. The result must
// not be changed. A message with attachments is too large to be cached.
func (m *Message) Encoded(format string, encode func() ([]byte, error)) ([]byte, error) {
	if m.Slot == nil || len(m.Attachments) > 0 {
		return encode()
	}
	from := source{format, m.Role, m.Text, m.CallID, m.Opaque.Origin, maphash.Bytes(opaqueSeed, m.Opaque.Data), m.PrefixChanged, m.IsError}
	slot := m.Slot
	slot.mu.Lock()
	data, held := slot.data, slot.source == from && slices.Equal(slot.calls, m.Calls)
	slot.mu.Unlock()
	if held {
		return data, nil
	}
	data, err := encode()
	if err == nil {
		slot.mu.Lock()
		slot.source, slot.calls, slot.data = from, slices.Clone(m.Calls), data
		slot.mu.Unlock()
	}
	return data, err
}

// Encoded calls encode.
//
// Deprecated: A slot alone cannot tell whether its message has changed, so this
// caches nothing. Use [Message.Encoded].
func (*Slot) Encoded(_ string, encode func() ([]byte, error)) ([]byte, error) { return encode() }
