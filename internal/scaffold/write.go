package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A file is one that belongs in a project.
type file struct {
	path    string // from the project's root, with slashes
	content []byte
	// replaces says that the file exists, and that this is its new content.
	replaces bool
}

// checkAbsent names every file that is in the way, so that one run tells the user all.
func checkAbsent(dir string, files []file) error {
	var taken []string
	for _, f := range files {
		_, err := os.Lstat(filepath.Join(dir, f.path))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err == nil && !f.replaces {
			taken = append(taken, filepath.Join(dir, f.path))
		}
	}
	if taken != nil {
		return fmt.Errorf("nothing is written, since these files would be overwritten:\n  %s", strings.Join(taken, "\n  "))
	}
	return nil
}

// write writes all the files or none. Between creating the new ones and replacing
// any, it calls confirm, whose error undoes the work too.
func write(dir string, files []file, confirm func() error) (err error) {
	var made trail
	defer func() {
		if err != nil {
			err = errors.Join(err, made.undo())
		}
	}()
	const staged = ".new"
	for _, f := range files {
		path := filepath.Join(dir, f.path)
		if f.replaces {
			path += staged
		}
		if err := made.create(path, f.content); err != nil {
			return err
		}
	}
	if err := confirm(); err != nil {
		return err
	}
	for _, f := range files {
		if path := filepath.Join(dir, f.path); f.replaces {
			if err := os.Rename(path+staged, path); err != nil {
				return err
			}
		}
	}
	return nil
}

// A trail lists the files and folders that did not exist before, oldest first.
type trail []string

func (t *trail) create(path string, content []byte) error {
	if err := t.makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666) // it may have appeared since the check
	if err != nil {
		return err
	}
	*t = append(*t, path)
	_, err = f.Write(content)
	return errors.Join(err, f.Close())
}

func (t *trail) makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
		return err
	}
	if err := t.makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	*t = append(*t, dir)
	return nil
}

func (t trail) undo() error {
	var errs []error
	for _, path := range slices.Backward(t) {
		errs = append(errs, os.Remove(path))
	}
	return errors.Join(errs...)
}
