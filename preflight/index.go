package preflight

import (
	"bytes"

	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitindex"
)

// index looks for paths that lead out of the work tree or into a git directory.
// Git checks a path when it adds it, but trusts one that is in the file.
func (s *surveyor) index(file string, sha256 bool, via []Place) {
	hashSize := gitindex.SHA1
	if sha256 {
		hashSize = gitindex.SHA256
	}
	var stray string
	data, err := read(file, min(gitindex.MaxSize, int64(s.budget)*indexRebate))
	s.spend(len(data) / indexRebate)
	if err == nil {
		err = gitindex.Paths(data, hashSize, func(path []byte) {
			if stray == "" && strays(path) {
				stray = string(path)
			}
		})
	}
	f := Finding{Place: Place{File: file, Key: stray}, Via: via, Reason: "written by git restore, or entered by git status"}
	if err != nil {
		f = cannotJudge(file, err, via)
	}
	if f.Kind = Index; stray != "" || err != nil && !missing(err) {
		s.add(f)
	}
}

func strays(path []byte) bool {
	if len(path) > 0 && path[0] == '/' {
		return true
	}
	for name := range bytes.SplitSeq(path, []byte("/")) {
		if string(name) == ".." || len(name) == len(".git") && bytes.EqualFold(name, []byte(".git")) {
			return true
		}
	}
	return false
}
