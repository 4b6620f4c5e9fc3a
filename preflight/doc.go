// Package preflight finds what in a repository would make git run a program.
//
//	for _, f := range preflight.Check("/src/stranger", home) {
//		fmt.Println(f) // /src/stranger/.git/config:7: core.fsmonitor: run by git status ...
//	}
//
// It reads files and starts no process. What it cannot read or parse is a
// finding too, so an empty answer means that everything was judged. Judge is
// the pure part, for a setting from any source.
//
// It does not judge the user's or the system's configuration, nor what a person
// may choose to run from the work tree. The answer holds only while nobody
// writes to the repository.
package preflight
