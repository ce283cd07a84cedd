package errand

import (
	"cmp"
	"context"
	"iter"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/store"
	"github.com/errand/errand/internal/workspace/files"
)

// Files holds artifacts, attachments and the program's own files. A path is a
// key in the store, never a place on disk. A file at [Chat.FilePath] belongs to
// that workspace, and is erased with it; start other paths with a slash, which
// no workspace's path does.
type Files struct {
	files *files.Files
	begin func() *store.Write
}

// FileInfo describes a stored file.
type FileInfo = errandtype.FileInfo

// A File is a stored file with its content.
type File struct {
	FileInfo
	Data []byte
}

// writeTo starts a write that takes turns with those of the path's workspace, or else of the path.
func (f *Files) writeTo(path string) *store.Write {
	w := f.begin()
	w.Shared = cmp.Or(files.Owner(path), path)
	return w
}

// Put stores or replaces a file. An empty contentType is detected.
func (f *Files) Put(ctx context.Context, path, contentType string, data []byte) error {
	w := f.writeTo(path)
	if err := f.files.Put(ctx, w, path, contentType, data); err != nil {
		return err
	}
	return f.files.Store.Commit(ctx, w)
}

// Get returns a file, or an error that is [io/fs.ErrNotExist].
func (f *Files) Get(ctx context.Context, path string) (File, error) {
	info, data, err := f.files.Get(ctx, path)
	return File{info, data}, err
}

// List yields the files whose path starts with prefix, in byte order.
func (f *Files) List(ctx context.Context, prefix string) iter.Seq2[FileInfo, error] {
	return f.files.All(ctx, prefix)
}

// Delete removes a file, if it exists.
func (f *Files) Delete(ctx context.Context, path string) error {
	w := f.writeTo(path)
	files.Delete(w, path)
	return f.files.Store.Commit(ctx, w)
}

// Reserve takes room under Limits.BytesInFlight for files that are about to
// arrive. A channel calls it once for a message, before it reads or downloads
// them, with their size or the most that it will read, and calls release when
// the message has been handed over. If no room comes free within ten seconds, the
// error is [ErrBusy]. A request for more than the limit passes alone.
func (a *Agent) Reserve(ctx context.Context, bytes int) (release func(), err error) {
	return a.engine.Files.Rooms.Arriving.Take(ctx, bytes)
}
