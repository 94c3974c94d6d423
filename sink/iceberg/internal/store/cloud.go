package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode"

	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/io/gocloud/blobfs"
	_ "github.com/apache/iceberg-go/io/gocloud/s3" // registers s3://
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"
)

const (
	largestPut = 1 << 30
	uploadPart = 5 << 20
)

// cloudBucket is a bucket of S3.
type cloudBucket struct {
	name    string
	objects *blob.Bucket
}

func openCloud(ctx context.Context, root string, properties map[string]string) (bucket, error) {
	// The client refreshes its credentials with this context, long after the call.
	files, err := icebergio.LoadFS(context.WithoutCancel(ctx), properties, root)
	if err != nil {
		return nil, err
	}
	objects, ok := files.(*blobfs.FileIO)
	if !ok {
		return nil, errors.New("not an object store")
	}
	_, name, _ := strings.Cut(root, "://")
	return cloudBucket{name, objects.Bucket}, nil
}

func cloudError(err error) error {
	if gcerrors.Code(err) == gcerrors.NotFound {
		return fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	return err
}

func (b cloudBucket) read(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	reader, err := b.objects.NewRangeReader(ctx, key, offset, length, nil)
	if err != nil {
		return nil, cloudError(err)
	}
	return reader, nil
}

func (b cloudBucket) list(ctx context.Context, prefix, token string) (page []Object, next string, err error) {
	from := []byte(token)
	if token == "" {
		from = blob.FirstPageToken
	}
	listed, after, err := b.objects.ListPage(ctx, from, listPage, &blob.ListOptions{Prefix: prefix})
	for _, object := range listed {
		page = append(page, Object{object.Key, object.Size, object.ModTime})
	}
	return page, string(after), cloudError(err)
}

func (b cloudBucket) remove(ctx context.Context, key string) error {
	client := b.clientFor(key)
	if client == nil {
		return cloudError(b.objects.Delete(ctx, key))
	}
	_, err := client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: &key})             // the library would first ask whether it exists
	if missing, ok := errors.AsType[smithy.APIError](err); ok && missing.ErrorCode() == "NoSuchKey" { // S3 itself does not mind
		return nil
	}
	return err
}

// clientFor returns nil for a key that the library spells in its own way.
func (b cloudBucket) clientFor(key string) (client *s3.Client) {
	if strings.Contains(key, "../") || strings.ContainsFunc(key, unicode.IsControl) || !b.objects.As(&client) {
		return nil
	}
	return client
}

// upload sends a file in one request, straight from the disk. The library would take it through memory in parts, with
// a round trip for each, so it gets only what one request cannot take.
func (b cloudBucket) upload(ctx context.Context, key string, file *os.File) error {
	const contentType = "application/octet-stream"
	info, err := file.Stat()
	if err != nil {
		return err
	}
	client := b.clientFor(key)
	if client == nil || info.Size() > largestPut {
		options := &blob.WriterOptions{ContentType: contentType, BufferSize: uploadPart, MaxConcurrency: 1}
		return cloudError(b.objects.Upload(ctx, key, file, options))
	}
	_, err = client.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: &key, ContentType: new(contentType),
		Body: io.NewSectionReader(file, 0, info.Size())})
	return err
}
