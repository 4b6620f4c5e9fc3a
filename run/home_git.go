package run

import (
	"github.com/BrainSurfing-tech/swarph-jail/creds"
	"github.com/BrainSurfing-tech/swarph-jail/preflight/gitconfig"
	"github.com/BrainSurfing-tech/swarph-jail/rootfs"
)

// seedGit gives the jail's git the harmless part of the operator's settings.
func seedGit(d *draft) {
	settings := gitSettings(d)
	e := rootfs.Entry{Kind: rootfs.File, Path: ".gitconfig", Data: d.git.Config(settings), Why: "your name and habits for git"}
	if d.kept != nil {
		e.Data = creds.MarkGitConfig(e.Data)
	}
	d.seedMerged(e, func(_ string, _, kept, seed []byte) ([]byte, error) {
		return creds.MergeGitConfig(kept, seed, settings)
	})
	passCAFile(d, "GIT_SSL_CAINFO", d.git.CAFile)
}

// gitSettings returns those of the operator's settings that need something in the jail.
func gitSettings(d *draft) []gitconfig.Entry {
	settings := append(signingSettings(d), d.remoteSettings...)
	core := func(name, value string) {
		if value != "" {
			settings = append(settings, gitconfig.Entry{Section: "core", Name: name, Value: value})
		}
	}
	core("excludesFile", copyIgnore(d))
	core("editor", showEditor(d, d.git.Editor))
	if !d.cfg.Untrusted { // setupPart has shown their programs
		core("hooksPath", d.git.HooksPath)
		settings = append(settings, d.git.Hooks...)
	}
	return settings
}

// copyIgnore returns where the jail has the operator's list of names to ignore,
// with the masks added, or "". Without it, git add would commit all that the list
// keeps out.
func copyIgnore(d *draft) string {
	const path = rootfs.Private + "/gitignore"
	data := append(readOwnFile(d, d.git.Ignore), d.ignored...)
	if len(data) == 0 {
		return ""
	}
	d.root.Add(rootfs.Entry{Kind: rootfs.File, Path: path, Data: data, Why: "what your git ignores in every repository, and the masks"})
	return path
}
