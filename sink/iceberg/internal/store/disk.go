package store

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// disk writes files in place: nothing refers to a draft until it has been synced.
type disk struct{}

// LocalPath strips a file scheme. Nothing is unescaped, as other engines take paths literally.
func LocalPath(path string) string {
	return filepath.Clean(strings.TrimPrefix(path, "file:"))
}

func (disk) Open(_ context.Context, path string, _ int64) (File, error) {
	file, err := os.Open(LocalPath(path))
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (disk) read(_ context.Context, path string) ([]byte, error) { return os.ReadFile(LocalPath(path)) }

func (disk) remove(_ context.Context, path string) error { return os.Remove(LocalPath(path)) }

func (disk) list(ctx context.Context, prefix string) ([]Object, error) {
	folder := prefix[:strings.LastIndex(prefix, "/")+1]
	var objects []Object
	err := fs.WalkDir(os.DirFS(LocalPath(folder)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && strings.HasPrefix(folder+name, prefix) {
			var info fs.FileInfo
			if info, err = entry.Info(); err == nil {
				objects = append(objects, Object{Path: folder + name, Size: info.Size(), Modified: info.ModTime()})
			}
		}
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			return ctx.Err()
		}
		return err
	})
	return objects, err
}

func (disk) draft(path string) (string, error) {
	return LocalPath(path), MakeFolder(filepath.Dir(LocalPath(path)))
}

func (disk) publish(_ context.Context, _, draft string) error { return Sync(draft) }

// MakeFolder creates a folder and its parents, so that they survive a power loss.
func MakeFolder(folder string) error {
	if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := MakeFolder(filepath.Dir(folder)); err != nil {
		return err
	}
	if err := os.Mkdir(folder, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return Sync(filepath.Dir(folder))
}

// Sync makes a local file's content, or a folder's entries, durable.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

// Prune removes a table's local folders if they are empty.
func Prune(location string) {
	if IsLocal(location) {
		for _, folder := range []string{"data", "metadata", "."} {
			_ = os.Remove(filepath.Join(LocalPath(location), folder))
		}
	}
}
