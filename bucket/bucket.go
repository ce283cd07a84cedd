// Package bucket keeps an agent's files in S3, GCS, Azure or any other store of
// gocloud.dev/blob. The program imports the driver that it needs:
//
//	import _ "gocloud.dev/blob/s3blob"
//
//	b, err := blob.OpenBucket(ctx, "s3://my-bucket?prefix=errand/")
//	cfg.Bucket = bucket.New(b)
package bucket

import (
	"context"
	"fmt"
	"io/fs"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"

	"github.com/errand/errand"
)

// New returns b as an agent's bucket. The program closes b after the agent.
func New(b *blob.Bucket) errand.Bucket { return bucket{b} }

type bucket struct{ blobs *blob.Bucket }

func (b bucket) Put(ctx context.Context, key string, data []byte) error {
	// A bucket that is served to browsers must never present a user's file as a page.
	return b.blobs.WriteAll(ctx, key, data, &blob.WriterOptions{ContentType: "application/octet-stream"})
}

func (b bucket) Get(ctx context.Context, key string) ([]byte, error) {
	data, err := b.blobs.ReadAll(ctx, key)
	if gcerrors.Code(err) == gcerrors.NotFound {
		err = fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	return data, err
}

func (b bucket) Delete(ctx context.Context, key string) error {
	if err := b.blobs.Delete(ctx, key); gcerrors.Code(err) != gcerrors.NotFound {
		return err
	}
	return nil
}
