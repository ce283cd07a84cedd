package telegram

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"time"

	"github.com/errand/errand"
)

// notesLast covers a restart between two parts of a series.
const notesLast = time.Hour

// notes are short-lived values about one subject, which every process of a bot shares.
//
// They may hold words that were not meant for the bot, and that the program's check has
// not seen. So they are encrypted under the bot's token, which is not in the store.
type notes struct {
	state  *errand.State
	prefix string
	cipher cipher.AEAD
}

func (t *telegram) notesOn(subject string) notes {
	// These fail only for sizes other than the ones given.
	derived, _ := hkdf.Key(sha256.New, []byte(t.cfg.Token), nil, subject, 32+16)
	block, _ := aes.NewCipher(derived[:32])
	sealing, _ := cipher.NewGCMWithRandomNonce(block)
	return notes{t.agent.State(), fmt.Sprintf("errand/telegram/series/%x/", derived[32:]), sealing}
}

func (n notes) set(ctx context.Context, name string, value any) error {
	plain, _ := json.Marshal(value) // numbers and strings always encode
	return n.state.SetFor(ctx, n.prefix+name, base64.StdEncoding.EncodeToString(n.cipher.Seal(nil, nil, plain, nil)), notesLast)
}

func (n notes) get(ctx context.Context, name string, into any) (found bool, err error) {
	stored, found, err := n.state.Get(ctx, n.prefix+name)
	if !found || err != nil {
		return false, err
	}
	return true, n.decode(stored, into)
}

func (n notes) delete(ctx context.Context, name string) error {
	return n.state.Delete(ctx, n.prefix+name)
}

// listNotes returns the values whose names start with prefix.
func listNotes[T any](ctx context.Context, n notes, prefix string) (values []T, err error) {
	for entry, err := range n.state.List(ctx, n.prefix+prefix) {
		var value T
		if err == nil {
			err = n.decode(entry.Value, &value)
		}
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

func (n notes) decode(stored string, into any) error {
	sealed, _ := base64.StdEncoding.DecodeString(stored) // Open refuses whatever is not whole
	plain, err := n.cipher.Open(nil, nil, sealed, nil)
	if err != nil {
		return fmt.Errorf("read a note on an album or a paste: %w", err)
	}
	return json.Unmarshal(plain, into)
}
