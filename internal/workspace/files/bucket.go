package files

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/errand/errand/errandtype"
	"github.com/errand/errand/internal/base/guard"
	"github.com/errand/errand/internal/store"
)

const (
	bucketTimeout = time.Minute
	// slowestUpload, in bytes a second, gives a large file longer.
	slowestUpload = 256 << 10
)

var errNoBucket = errors.New("the file is in a bucket, and Config.Bucket is not set")

// within runs the program's code for a limited time, even if that ignores its context.
func within[T any](ctx context.Context, timeout time.Duration, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return guard.Await(ctx, guard.NewCrew(ctx), func() (T, error) { return call(ctx) })
}

// bucketError makes a bucket's failure an ErrUnavailable.
func bucketError(ctx context.Context, doing string, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return fmt.Errorf("%w: %s the bucket: %w", errandtype.ErrUnavailable, doing, err)
}

// upload returns the key of a new object. That counts as trash until w commits, so a crash leaks nothing.
func (f *Files) upload(ctx context.Context, w *store.Write, data []byte) (string, error) {
	object := rand.Text()
	if err := f.Store.Exec(ctx, `INSERT INTO errand.trash (object, due) VALUES ($1, $2)`, object, time.Now().Add(7*24*time.Hour).UnixMilli()); err != nil {
		return "", err
	}
	timeout := bucketTimeout + time.Duration(len(data)/slowestUpload)*time.Second
	_, err := within(ctx, timeout, func(ctx context.Context) (struct{}, error) {
		release, err := f.Rooms.Storing.Wait(ctx, len(data))
		if err != nil {
			return struct{}{}, err
		}
		context.AfterFunc(ctx, release) // also if Put never returns
		return struct{}{}, f.Bucket.Put(ctx, object, data)
	})
	if err != nil {
		return "", bucketError(ctx, "storing a file in", err)
	}
	w.Exec(`DELETE FROM errand.trash WHERE object = $1`, object)
	return object, nil
}

func (f *Files) download(ctx context.Context, object string) ([]byte, error) {
	data, err := within(ctx, bucketTimeout, func(ctx context.Context) ([]byte, error) { return f.Bucket.Get(ctx, object) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return data, bucketError(ctx, "reading a file from", err)
}

func trash(w *store.Write, where string, args ...any) {
	w.Exec(`INSERT INTO errand.trash (object, due) SELECT object, 0 FROM errand.files WHERE object <> '' AND `+where+` ON CONFLICT DO NOTHING`, args...)
}

// emptyTrash deletes the bucket's objects that no file refers to.
func (f *Files) emptyTrash(ctx context.Context) error {
	for f.Bucket != nil {
		objects, err := store.List(ctx, f.Store, store.Column[string], `SELECT object FROM errand.trash WHERE due <= $1 LIMIT 100`, time.Now().UnixMilli())
		if len(objects) == 0 || err != nil {
			return err
		}
		w := &store.Write{}
		for _, object := range objects {
			_, err := within(ctx, bucketTimeout, func(ctx context.Context) (struct{}, error) { return struct{}{}, f.Bucket.Delete(ctx, object) })
			if err != nil {
				return bucketError(ctx, "deleting a file from", err)
			}
			w.Exec(`DELETE FROM errand.trash WHERE object = $1`, object)
		}
		if err := f.Store.Commit(ctx, w); err != nil {
			return err
		}
	}
	return nil
}
