// Package workspace lets a jail work in the operator's own files, yet leave
// nothing there that git, an agent's CLI, a shell or an editor would run unasked.
//
//	g, err := workspace.NewGuard(site, runID) // g.Entries keep the jail from git's config and hooks
//	err = g.Begin()
//	g.Watch(jail.Remount, report, jail.Kill)
//	...
//	reports := g.Check(true)
//	g.Close()
//
// The check sorts each change into those that land and those that are held. A
// held change is moved to the state folder, where Approve finds it.
//
// Nothing says who wrote a file. So the check trusts what a mount kept the jail
// from, what was there at launch, what older commits and the host's fetches have,
// and what the operator has approved. The rest counts as the jail's.
package workspace
