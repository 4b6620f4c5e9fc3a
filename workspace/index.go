package workspace

import (
	"bytes"
	"errors"
	"io/fs"
	"time"

	"golang.org/x/sys/unix"

	"github.com/BrainSurfing-tech/swarph-jail/internal/poll"
	"github.com/BrainSurfing-tech/swarph-jail/preflight"
	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitindex"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/gitdb"
	"github.com/BrainSurfing-tech/swarph-jail/workspace/scan"
)

func readIndex(r preflight.Repository) (*gitindex.Index, error) {
	return gitindex.Read(r.GitDir, gitdb.HashSize(r.CommonDir))
}

// editIndex changes an index under git's lock. A lock that stays must not stop it,
// since a jail can make one. It is left in place: git commit keeps the next index
// there for as long as its editor is open.
func editIndex(r preflight.Repository, change func(*gitindex.Index)) error {
	const patience = 2 * time.Second
	path := r.GitDir + "/index"
	var err error
	poll.Until(patience, func() bool {
		err = createFile(path+".lock", "")
		return !errors.Is(err, fs.ErrExist)
	})
	if err == nil {
		defer removeFile(path + ".lock")
	}
	index, err := readIndex(r)
	if err != nil {
		return err
	}
	change(index)
	w := newWriter(r.GitDir)
	defer w.Close()
	return w.Write(path, unix.S_IFREG|lstat(r.GitDir).Mode&0o666, bytes.NewReader(index.Encode()), 0)
}

// Unstage finds the files that have been staged with the given data since tree was
// scanned, and gives them the entries that they had then. It returns their names.
func Unstage(tree *scan.Tree, files map[string][]byte) (names []string, err error) {
	before := tree.Index
	if before == nil {
		before = new(gitindex.Index)
	}
	if st := lstat(tree.Repo.GitDir + "/index"); st.Mtim.Nano() == before.Modified {
		return nil, nil
	}
	index, err := readIndex(tree.Repo)
	if err != nil {
		return nil, nil //nolint:nilerr // then git finds nothing staged either
	}
	for name, data := range files {
		is, was := index.Find(name), before.Find(name)
		if is != nil && gitdb.ID(is.ID) == gitdb.HashBlob(len(is.ID), data) && (was == nil || was.ID != is.ID) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	return names, editIndex(tree.Repo, func(index *gitindex.Index) {
		for _, name := range names {
			if index.Remove(name); before.Find(name) != nil {
				index.Set(*before.Find(name))
			}
		}
	})
}
