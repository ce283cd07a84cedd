package channel

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/dustin/go-humanize"

	"github.com/errand/errand"
)

// downloadTimeout bounds all attempts at one file.
const downloadTimeout = time.Minute

// A File is an attachment that is still on the platform's servers.
type File struct {
	Name        string
	ContentType string
	Size        int64 // as the platform declares it, or 0
	MaxSize     int64 // the most that the platform lets a bot download, or 0
	// Download writes the content to w, which fails once it has had too much.
	// It is tried up to three times.
	Download func(ctx context.Context, w io.Writer) error
}

// A sizeError is the limit that a file is over.
type sizeError int64

func (e sizeError) size() string  { return humanize.IBytes(uint64(e)) }
func (e sizeError) Error() string { return "file is larger than " + e.size() }

func (f File) fetch(ctx context.Context, limit int64) (errand.Attachment, error) {
	if f.MaxSize > 0 {
		limit = min(limit, f.MaxSize)
	}
	if f.Size > limit {
		return errand.Attachment{}, sizeError(limit)
	}
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = 200 * time.Millisecond
	data, err := backoff.Retry(ctx, func() ([]byte, error) {
		w := cappedBuffer{limit: limit}
		w.data.Grow(int(max(f.Size, 0)))
		err := f.Download(ctx, &w)
		if w.over {
			err = backoff.Permanent(sizeError(limit))
		}
		return w.data.Bytes(), err
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(3))
	return errand.Attachment{Name: f.Name, ContentType: f.ContentType, Data: data}, err
}

type cappedBuffer struct {
	data  bytes.Buffer
	limit int64
	over  bool
}

func (b *cappedBuffer) Write(p []byte) (int, error) {
	if b.over = b.over || int64(b.data.Len()+len(p)) > b.limit; b.over {
		return 0, errors.New("file is too large")
	}
	return b.data.Write(p)
}

// EmptyFileNotice returns the reply to send in place of a document with no
// content, which services refuse.
func EmptyFileNotice(doc errand.Document) errand.Reply {
	text := Text{{Spans: []Span{{Text: "The file " + doc.Filename + " is empty."}}}}
	return errand.Reply{Chat: doc.Chat, Key: doc.Key, Text: text.markdown(), Scheduled: doc.Scheduled}
}
