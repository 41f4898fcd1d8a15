package source

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	doneFolder   = "done"
	failedFolder = "failed"
	reasonSuffix = ".reason.txt"
)

// Programs give these endings to files that they are still writing.
var unfinishedSuffixes = []string{".tmp", ".part", ".partial", ".filepart", ".crdownload", "._copying_", ".inprogress"}

// directory cannot reach outside itself, not even through a symbolic link.
type directory struct {
	path string // from --source-root
	root *os.Root
}

// listed is a file that is for the source.
type listed struct {
	name string
	stamp
}

func underRoot(root, given string) (string, error) {
	if root == "" {
		return "", errors.New("this node has no --source-root, so it reads no directory; start every node with one")
	}
	root, err := filepath.Abs(root)
	relative := filepath.Clean(given)
	if err == nil && filepath.IsAbs(given) {
		relative, err = filepath.Rel(root, given)
	}
	if err != nil || !filepath.IsLocal(relative) {
		return "", fmt.Errorf("source.directory %q is not under --source-root, %q", given, root)
	}
	return relative, nil
}

func openDirectory(sourceRoot, given string) (*directory, error) {
	relative, err := underRoot(sourceRoot, given)
	if err != nil {
		return nil, err
	}
	top, err := os.OpenRoot(sourceRoot)
	if err != nil {
		return nil, fmt.Errorf("--source-root cannot be read: %w", err)
	}
	defer func() { _ = top.Close() }()
	root, err := top.OpenRoot(relative)
	if err != nil {
		return nil, fmt.Errorf("source.directory %q cannot be read: %w", given, err)
	}
	return &directory{relative, root}, nil
}

func (d *directory) close() { _ = d.root.Close() }

func wanted(name, pattern string) bool {
	matches, _ := filepath.Match(pattern, name) // checked when the stream was put
	hidden := strings.ContainsAny(name[:1], "._") && name[0] != pattern[0]
	return matches && !hidden && !slices.ContainsFunc(unfinishedSuffixes, func(suffix string) bool {
		return strings.HasSuffix(strings.ToLower(name), suffix) && !strings.HasSuffix(strings.ToLower(pattern), suffix)
	})
}

// list returns the regular files that match, in name order.
func (d *directory) list(pattern string) (files []listed, err error) {
	entries, err := fs.ReadDir(d.root.FS(), ".")
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if !entry.Type().IsRegular() || !wanted(entry.Name(), pattern) {
			continue
		}
		switch now, err := d.stamp(entry.Name()); {
		case err == nil:
			files = append(files, listed{entry.Name(), now})
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
	}
	return files, nil
}

func (d *directory) stamp(name string) (stamp, error) {
	info, err := d.root.Lstat(name)
	if err != nil {
		return stamp{}, err
	}
	return stamp{info.Size(), info.ModTime().UnixNano()}, nil
}

// digest hashes a file's first size bytes.
func (d *directory) digest(name string, size int64) ([]byte, error) {
	file, err := d.root.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, io.LimitReader(file, size))
	return hash.Sum(nil), err
}

// move puts a file in a folder, beside its reason if it has one. It overwrites no earlier file.
func (d *directory) move(name, folder, reason string) error {
	if err := d.root.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	target := path.Join(folder, name)
	for copies := 2; d.has(target); copies++ {
		target = path.Join(folder, fmt.Sprintf("%d-%s", copies, name))
	}
	if reason != "" {
		if err := d.root.WriteFile(target+reasonSuffix, []byte(reason+"\n"), 0o666); err != nil {
			return err
		}
	}
	return d.root.Rename(name, target)
}

func (d *directory) has(name string) bool {
	_, err := d.root.Lstat(name)
	return err == nil
}
