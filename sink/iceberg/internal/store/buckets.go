package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/io/gocloud/blobfs"
	_ "github.com/apache/iceberg-go/io/gocloud/gcs" // registers gs://
	_ "github.com/apache/iceberg-go/io/gocloud/s3"  // registers s3://
	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
)

// Access returns Iceberg's file properties, such as s3.endpoint, and when to ask again. The zero time means never.
type Access func(ctx context.Context) (properties map[string]string, renewAt time.Time, err error)

// Fixed is the access that never changes.
func Fixed(properties map[string]string) Access {
	return func(context.Context) (map[string]string, time.Time, error) { return properties, time.Time{}, nil }
}

const (
	requestTimeout = time.Minute // and a second more for every slowestRate bytes
	slowestRate    = 256 << 10
	listTimeout    = time.Hour
	wholeReadLimit = 1 << 20 // up to here, one request costs less than one for each column
	uploadPart     = 5 << 20
)

// buckets reaches object stores.
type buckets struct {
	scratch string
	access  Access

	mu         sync.Mutex
	properties map[string]string
	renewAt    time.Time
	open       map[string]*blob.Bucket // nil until access has been asked
}

func (b *buckets) bucket(ctx context.Context, root string) (*blob.Bucket, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open == nil || !b.renewAt.IsZero() && time.Now().After(b.renewAt) {
		properties, renewAt, err := b.access(ctx)
		if err != nil {
			return nil, err
		}
		b.properties, b.renewAt, b.open = properties, renewAt, map[string]*blob.Bucket{}
	}
	if b.open[root] == nil {
		// The client refreshes its credentials with this context, long after the call.
		files, err := icebergio.LoadFS(context.WithoutCancel(ctx), b.properties, root)
		if err != nil {
			return nil, err
		}
		objects, ok := files.(*blobfs.FileIO)
		if !ok {
			return nil, errors.New("not an object store")
		}
		b.open[root] = objects.Bucket
	}
	return b.open[root], nil
}

func transferTimeout(size int64) time.Duration {
	return requestTimeout + time.Duration(size/slowestRate)*time.Second
}

type request func(ctx context.Context, bucket *blob.Bucket, key string) error

func (b *buckets) do(ctx context.Context, verb, path string, timeout time.Duration, run request) error {
	scheme, rest, _ := strings.Cut(path, "://")
	name, key, _ := strings.Cut(rest, "/")
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	bucket, err := b.bucket(ctx, scheme+"://"+name)
	if err == nil {
		err = run(ctx, bucket, key)
	}
	switch {
	case err == nil:
		return nil
	case gcerrors.Code(err) == gcerrors.NotFound:
		return fmt.Errorf("%s %s: %w: %w", verb, path, fs.ErrNotExist, err)
	case !errors.Is(err, context.Canceled):
		b.mu.Lock()
		b.open = nil // the next attempt reads its credentials afresh
		b.mu.Unlock()
	}
	return fmt.Errorf("%s %s: %w", verb, path, err)
}

func (b *buckets) read(ctx context.Context, path string) (content []byte, err error) {
	err = b.do(ctx, "read", path, requestTimeout, func(ctx context.Context, bucket *blob.Bucket, key string) error {
		content, err = bucket.ReadAll(ctx, key)
		return err
	})
	return content, err
}

func (b *buckets) Open(ctx context.Context, path string, size int64) (File, error) {
	if size > wholeReadLimit {
		return ranges{ctx, b, path}, nil
	}
	content, err := b.read(ctx, path)
	return whole{bytes.NewReader(content)}, err
}

type whole struct{ *bytes.Reader }

func (whole) Close() error { return nil }

type ranges struct {
	ctx     context.Context
	buckets *buckets
	path    string
}

func (r ranges) ReadAt(p []byte, offset int64) (n int, err error) {
	length := int64(len(p))
	err = r.buckets.do(r.ctx, "read", r.path, transferTimeout(length),
		func(ctx context.Context, bucket *blob.Bucket, key string) error {
			reader, err := bucket.NewRangeReader(ctx, key, offset, length, nil)
			if err != nil {
				return err
			}
			defer reader.Close()
			n, err = io.ReadFull(reader, p)
			return err
		})
	return n, err
}

func (ranges) Close() error { return nil }

func (b *buckets) list(ctx context.Context, prefix string) (objects []Object, err error) {
	err = b.do(ctx, "list", prefix, listTimeout, func(ctx context.Context, bucket *blob.Bucket, key string) error {
		for token := blob.FirstPageToken; len(token) > 0; {
			pageCtx, cancel := context.WithTimeout(ctx, requestTimeout)
			page, next, err := bucket.ListPage(pageCtx, token, 1000, &blob.ListOptions{Prefix: key})
			cancel()
			if err != nil {
				return err
			}
			for _, object := range page {
				if !strings.HasSuffix(object.Key, "/") {
					objects = append(objects, Object{strings.TrimSuffix(prefix, key) + object.Key, object.Size, object.ModTime})
				}
			}
			token = next
		}
		return nil
	})
	return objects, err
}

func (b *buckets) remove(ctx context.Context, path string) error {
	return b.do(ctx, "remove", path, requestTimeout, func(ctx context.Context, bucket *blob.Bucket, key string) error {
		return bucket.Delete(ctx, key)
	})
}

func (b *buckets) draft(string) (string, error) {
	return filepath.Join(b.scratch, "upload-"+rand.Text()), os.MkdirAll(b.scratch, 0o700)
}

func (b *buckets) publish(ctx context.Context, path, draft string) error {
	defer os.Remove(draft)
	file, err := os.Open(draft)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	options := &blob.WriterOptions{ContentType: "application/octet-stream", BufferSize: uploadPart, MaxConcurrency: 1}
	return b.do(ctx, "write", path, transferTimeout(info.Size()),
		func(ctx context.Context, bucket *blob.Bucket, key string) error {
			return bucket.Upload(ctx, key, file, options)
		})
}
