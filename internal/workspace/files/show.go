package files

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"mime"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/errand/errand/internal/base/guard"
	"github.com/errand/errand/model"
)

// fetchFor is how long a request waits for its files, all together.
const fetchFor = time.Minute

// Loaded holds the files of one request.
type Loaded struct {
	// Release gives their room back, once the model has answered or failed.
	Release func()

	byPath map[string]*fetched
}

type fetched struct {
	data []byte
	err  error
}

// Load waits for room, and fetches what refs show. A file that cannot be had
// within a minute is no error, but a note. It fails only when ctx ends.
func (f *Files) Load(ctx context.Context, refs []Ref) (*Loaded, error) {
	loaded, size := &Loaded{byPath: map[string]*fetched{}}, 0
	for _, ref := range refs {
		if shown := ref.shown(); shown.Path != "" {
			loaded.byPath[shown.Path], size = &fetched{}, size+shown.Size
		}
	}
	release, err := f.Rooms.Showing.Wait(ctx, size)
	if err != nil {
		return nil, err
	}
	var fetching sync.WaitGroup
	for path, file := range loaded.byPath {
		fetching.Go(func() { file.data, file.err = f.fetch(ctx, path) })
	}
	fetching.Wait()
	if ctx.Err() != nil {
		release()
		return nil, ctx.Err()
	}
	loaded.Release = release
	return loaded, nil
}

// fetch tries for a minute to get a file's content.
func (f *Files) fetch(ctx context.Context, path string) ([]byte, error) {
	minute, cancel := context.WithTimeout(ctx, fetchFor)
	defer cancel()
	var cause error
	data, err := backoff.Retry(minute, func() ([]byte, error) {
		_, data, err := f.Get(minute, path)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errNoBucket) {
			return nil, backoff.Permanent(err)
		}
		cause = cmp.Or(cause, err)
		return data, err
	}, backoff.WithBackOff(&backoff.ExponentialBackOff{InitialInterval: 500 * time.Millisecond, RandomizationFactor: 0.3, Multiplier: 2, MaxInterval: 8 * time.Second}))
	if err != nil && ctx.Err() == nil && !errors.Is(err, fs.ErrNotExist) {
		f.Logger.Error("errand: a file could not be fetched; the model gets a note in its place", guard.Attr(cmp.Or(cause, err)))
	}
	return data, err
}

// Show adds one of the loaded files to m, in the form that a model takes. It
// reports false if m so differs from what other requests have in its place.
func (l *Loaded) Show(m *model.Message, ref Ref) (usual bool) {
	shown := ref.shown()
	file := l.byPath[shown.Path]
	note := func(why string) { m.Text += Notes([]Ref{ref}, why) }
	switch {
	case ref.Form == Crowded:
		note(crowded)
	case file == nil && claimsText(ref):
		note(cmp.Or(ref.Note, undecodable))
	case file == nil:
		note(cmp.Or(ref.Note, unusable))
	case errors.Is(file.err, fs.ErrNotExist):
		note(deleted)
		return false
	case file.err != nil:
		note(unreachable)
		return false
	case shown.Form == Media:
		m.Attachments = append(m.Attachments, model.Attachment{Name: ref.Name, ContentType: shown.ContentType, Data: file.data})
	case shown.Path == ref.Path:
		m.Text += element(ref, decode(file.data, ref.Charset))
	default:
		m.Text += element(ref, string(file.data))
	}
	return true
}

// claimsText goes by the name too, since Windows gives a CSV file the type of an Excel one.
func claimsText(ref Ref) bool {
	return strings.HasPrefix(ref.ContentType, "text/") || strings.HasPrefix(mime.TypeByExtension(path.Ext(ref.Name)), "text/")
}
