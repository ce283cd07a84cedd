package files

import (
	"context"
	"strings"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/store"
)

// The defaults of Limits.Files and Limits.WorkspaceBytes.
const (
	DefaultMaxFiles = 10_000
	DefaultMaxTotal = 2000 << 20
)

// What the limits bound, for the paths from $2 up to $3.
const (
	countInFolder = `(SELECT count(*) FROM errand.files WHERE path >= $2 AND path < $3)`
	sizeInFolder  = `(SELECT CAST(sum(size) AS BIGINT) FROM errand.files WHERE path >= $2 AND path < $3)`
)

func (f *Files) tooMany() error { return &errandtype.LimitError{Limit: "Files", Max: f.MaxFiles} }
func (f *Files) tooMuch() error {
	return &errandtype.LimitError{Limit: "WorkspaceBytes", Max: f.MaxTotal}
}

// Owner returns the workspace that a path belongs to, or "".
func Owner(path string) string {
	return path[:max(strings.IndexByte(path, '/'), 0)]
}

// folderOf returns the range of paths that share their limits with path, if it has any.
func folderOf(path string) (from, to []byte, limited bool) {
	folder := Owner(path) + "/"
	return []byte(folder), store.PrefixEnd(folder), folder != "/"
}

// CheckSize refuses content that is over the limit.
func (f *Files) CheckSize(data []byte) error {
	if len(data) > f.MaxBytes {
		return &errandtype.LimitError{Limit: "FileBytes", Max: f.MaxBytes}
	}
	return nil
}

// checkRoom refuses files of one workspace that it has no room for. It reads ahead
// of their write, so that the usual refusal costs no upload.
func (f *Files) checkRoom(ctx context.Context, rows ...row) error {
	from, to, limited := folderOf(rows[0].path)
	if !limited {
		return nil
	}
	var count, total int64
	_, err := f.Store.Get(ctx, store.Select(`SELECT count(*), CAST(coalesce(sum(size), 0) AS BIGINT) FROM errand.files WHERE path >= $1 AND path < $2 AND path <> $3`,
		from, to, []byte(rows[0].path)).To(&count, &total))
	for _, r := range rows {
		total += int64(len(r.data))
	}
	switch {
	case err != nil:
		return err
	case int(count)+len(rows) > f.MaxFiles:
		return f.tooMany()
	case total > int64(f.MaxTotal):
		return f.tooMuch()
	}
	return nil
}
