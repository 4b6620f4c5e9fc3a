package run

import (
	"time"

	"github.com/BrainSurfing-tech/swarph-jail/workspace/scan"
)

// tree returns the workspace as it is at launch, or nil if there is none. All the
// parts share one scan.
func (d *draft) tree() (tree *scan.Tree, err error) {
	if d.scanned == nil && d.workspace != "" {
		d.scannedAt = time.Now()
		d.scanned, err = scan.Walk(d.scanOptions())
	}
	return d.scanned, err
}

// scanOptions are for a part that scans again when the run has ended.
func (d *draft) scanOptions() scan.Options {
	return scan.Options{
		Dir: d.workspace, Repo: d.repo, Skip: []string{d.dirs.JailState()}, Home: d.dirs.Home,
		GlobalIgnore: d.git.Ignore, GlobalAttributes: d.git.Attributes, AutoCRLF: d.git.AutoCRLF,
	}
}
