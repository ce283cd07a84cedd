package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/chat"
	"github.com/errand/errand/internal/base/guard"
	"github.com/errand/errand/internal/base/limit"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/model"
)

const defaultReadTimeout = time.Minute

// ReaderOf returns the first reader that takes a file, or nil.
func (f *Files) ReaderOf(name, contentType string) *errandtype.Reader {
	contentType, _, _ = strings.Cut(strings.ToLower(contentType), ";")
	takes := func(kind string) bool {
		matched, _ := path.Match(strings.ToLower(kind), strings.TrimSpace(contentType)) // a bad pattern matches nothing
		return matched || strings.EqualFold(kind, path.Ext(name))
	}
	for i, r := range f.Readers {
		if slices.ContainsFunc(r.Types, takes) {
			return &f.Readers[i]
		}
	}
	return nil
}

// Unread reports whether Read has work to do on a file.
func (f *Files) Unread(ref Ref) bool {
	if ref.Copy.Path != "" || ref.Note != "" {
		return false
	}
	// Only the start of a long text is shown, so that need not be fetched whole for each request.
	return f.ReaderOf(ref.Name, ref.ContentType) != nil || ref.Decoded > 0 || ref.Form == Text && ref.Size > maxEncoded
}

// Read makes the copy of a file that a model can take: a reader's text, a smaller
// image, or the start of a long text. It adds to w the statements that store that
// beside the original, and returns the Ref to record with them. A file that cannot
// be read gets a note. It fails only when ctx ends.
func (f *Files) Read(ctx context.Context, w *store.Write, ref Ref) (_ Ref, changed bool, err error) {
	if !f.Unread(ref) {
		return ref, false, nil
	}
	made, data, err := f.convert(ctx, ref)
	if err == nil && data != nil {
		made.Size = len(data)
		err = f.putCopy(ctx, w, made, data)
	}
	told, mayTell := errors.AsType[errandtype.Unreadable](err)
	switch {
	case ctx.Err() != nil:
		return ref, false, ctx.Err()
	case err == nil:
		ref.Copy = made
		if f.ReaderOf(ref.Name, ref.ContentType) != nil {
			ref.Charset = "" // the reader got the bytes, and not our guess
		}
		if ref.Form == Crowded && data != nil {
			ref.Form = "" // Fit judged the original
		}
	case mayTell:
		ref.Note = cmp.Or(chat.Defuse(strings.Join(strings.Fields(limit.Brief(string(told), 300)), " ")), unusable)
	default:
		f.Logger.Error("errand: a file could not be read; the model gets a note in its place", "type", ref.ContentType, guard.Attr(err))
		ref.Note = "reading it failed"
	}
	ref.Decoded = 0
	return ref, true, nil
}

func (f *Files) putCopy(ctx context.Context, w *store.Write, made Copy, data []byte) error {
	r := row{path: made.Path, contentType: made.ContentType, data: data, expires: true, optional: true}
	err := f.checkRoom(ctx, r)
	if _, full := errors.AsType[*errandtype.LimitError](err); full {
		return errandtype.Unreadable("reading it needs storage, and the user's is full until they delete a conversation")
	} else if err != nil {
		return err
	}
	return f.write(ctx, w, r)
}

// convert returns a file's copy, and its content, which is nil if the original is to be shown.
func (f *Files) convert(ctx context.Context, ref Ref) (Copy, []byte, error) {
	reader := f.ReaderOf(ref.Name, ref.ContentType)
	if reader != nil && reader.MaxBytes > 0 && ref.Size > reader.MaxBytes {
		return Copy{}, nil, errandtype.Unreadable(fmt.Sprintf("a file of this kind can be read only up to %d bytes", reader.MaxBytes))
	}
	release, err := f.Rooms.Reading.Wait(ctx, ref.Size+ref.Decoded)
	if err != nil {
		return Copy{}, nil, err
	}
	defer release()
	data, err := f.fetch(ctx, ref.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return Copy{}, nil, errandtype.Unreadable(deleted)
	case err != nil:
		return Copy{}, nil, errandtype.Unreadable("it could not be fetched from storage, so it must be sent again")
	case reader != nil:
		text, err := runReader(ctx, reader, model.Attachment{Name: ref.Name, ContentType: ref.ContentType, Data: data})
		return textCopy(ref, text, err)
	case ref.Form == Text:
		return textCopy(ref, decode(data, ref.Charset), nil)
	}
	var format string
	// A decoder that fails, or panics, knows less than a provider's may.
	if guard.Call(func() (err error) { data, format, err = scale(data); return err }) != nil {
		return Copy{}, nil, nil //nolint:nilerr // the original is shown
	}
	return Copy{Path: ref.Path + ".scaled." + format, ContentType: "image/" + format, Form: Media}, data, nil
}

func runReader(ctx context.Context, r *errandtype.Reader, file model.Attachment) (string, error) {
	timeout := cmp.Or(r.Timeout, defaultReadTimeout)
	text, err := within(ctx, timeout, func(ctx context.Context) (string, error) { return r.Read(ctx, file) })
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "", fmt.Errorf("the reader %q took over %v: %w", r.Name, timeout, err)
	case err != nil:
		return "", fmt.Errorf("the reader %q: %w", r.Name, err)
	case strings.TrimSpace(text) == "":
		return "", errandtype.Unreadable("no text was found in it")
	}
	return text, nil
}

// textCopy keeps a little more than is shown, which is how the cut is seen.
func textCopy(ref Ref, text string, err error) (Copy, []byte, error) {
	kept := limit.Bytes(strings.ToValidUTF8(text, "\uFFFD"), maxText+utf8.UTFMax)
	return Copy{Path: ref.Path + ".txt", ContentType: "text/plain; charset=utf-8", Form: Text}, []byte(kept), err
}
