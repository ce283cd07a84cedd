package journal

import (
	"slices"

	"github.com/errand/errand/internal/workspace/files"
	"github.com/errand/errand/model"
)

const bytesPerToken = 4

// An origin is the entry that a message came from, and the files attached to it.
type origin struct {
	seq   int64
	turn  string
	at    int64
	bulky bool // it is a result that is worth folding
	files []files.Ref
}

func (l *Log) add(seq int64, m model.Message, attached []files.Ref) {
	if len(attached) == 0 { // files are too large to keep encoded
		m.Slot = l.newSlot()
	}
	l.Messages = append(l.Messages, m)
	l.origins = append(l.origins, origin{seq, l.Turn.ID, l.at, m.Role == model.RoleTool && len(m.Text) > Bulky, attached})
	l.count(len(l.Messages) - 1)
}

// newSlot makes slots a few at a time, since a request visits them in order.
func (l *Log) newSlot() *model.Slot {
	if len(l.slots) == 0 {
		l.slots = make([]model.Slot, min(len(l.Messages)+4, 32))
	}
	slot := &l.slots[0]
	l.slots = l.slots[1:]
	return slot
}

// sizeOf returns the bytes of a message, and how many of them a note could stand for.
func (l *Log) sizeOf(i int) (size, bulk int) {
	const framing = 32
	m, o := &l.Messages[i], &l.origins[i]
	for _, ref := range o.files {
		bulk += ref.PromptBytes()
	}
	size = framing + len(m.Text) + bulk
	for _, call := range m.Calls {
		size += framing + len(call.Name) + len(call.Arguments)
	}
	if o.bulky {
		bulk += len(m.Text)
	}
	return size, bulk
}

// count adds a message to the totals.
func (l *Log) count(i int) {
	m := &l.Messages[i]
	size, bulk := l.sizeOf(i)
	l.size, l.bulk = l.size+size, l.bulk+bulk
	l.attached += len(l.origins[i].files)
	l.opaque += len(m.Opaque.Data)
	for _, call := range m.Calls {
		if l.callIDs == nil {
			l.callIDs = map[string]bool{}
		}
		l.callIDs[call.ID] = true
	}
}

// changed must follow any change to the messages from the given one on.
func (l *Log) changed(from int) {
	l.size, l.bulk, l.opaque, l.attached, l.callIDs = 0, 0, 0, 0, nil
	l.known = prompt{}
	for i := range l.Messages {
		l.count(i)
	}
	l.prefixChanged(from)
}

// prefixChanged marks the answers from the given message on.
func (l *Log) prefixChanged(from int) {
	for i := from; i < len(l.Messages); i++ {
		if m := &l.Messages[i]; m.Opaque.Origin != "" {
			m.PrefixChanged = true
		}
	}
}

// remove takes the messages in [from, to) out. It copies, as a provider may still hold the slice.
func (l *Log) remove(from, to int) {
	l.Messages = slices.Concat(l.Messages[:from], l.Messages[to:])
	l.origins = slices.Concat(l.origins[:from], l.origins[to:])
	l.changed(from)
}

func (l *Log) dropBefore(seq int64) {
	l.counted, l.countedSize = 0, 0
	l.remove(0, l.Index(seq))
}

// Index returns the first message that came from the given entry or a later one.
func (l *Log) Index(seq int64) int {
	i := len(l.origins)
	for i > 0 && l.origins[i-1].seq >= seq {
		i--
	}
	return i
}

// HasFiles reports whether any message has attachments.
func (l *Log) HasFiles() bool { return l.attached > 0 }

// Files returns what is attached to a message.
func (l *Log) Files(message int) []files.Ref { return l.origins[message].files }

// FilesOf returns what is attached to an entry's message.
func (l *Log) FilesOf(seq int64) []files.Ref {
	if i := l.messageOf(seq); i >= 0 {
		return l.origins[i].files
	}
	return nil
}

func (l *Log) messageOf(seq int64) int {
	return slices.IndexFunc(l.origins, func(o origin) bool { return o.seq == seq && len(o.files) > 0 })
}

// Seq returns the entry that a message came from.
func (l *Log) Seq(message int) int64 { return l.origins[message].seq }

// Last returns the last entry's seq.
func (l *Log) Last() int64 { return l.head.Seq }

// Floor returns the first entry that the model still sees.
func (l *Log) Floor() int64 { return l.head.Floor }

// HasCall reports whether a call that the model still sees has this id.
func (l *Log) HasCall(id string) bool { return l.callIDs[id] }

// Tokens estimates the next prompt: the provider's last count, and a guess at
// what has changed since.
func (l *Log) Tokens() int {
	return l.counted + (l.promptSize()-l.countedSize)/bytesPerToken
}

func (l *Log) promptSize() int { return l.size + len(l.System) + len(l.Summary) }

// footprint estimates the memory that l holds, with each message's encoding.
func (l *Log) footprint() int {
	const perMessage = 300
	return 2*(l.size+l.opaque) + len(l.System) + len(l.Summary) + perMessage*len(l.Messages)
}
