package conversation

import (
	"io/fs"
	"net/url"
	"slices"
	"strings"
)

// GrokSessions returns where, in its directory dir, grok keeps the
// conversations held in cwd, and whether there is one.
func GrokSessions(dir Ref, cwd string) (Ref, bool) {
	sessions := dir.Join("sessions", strings.ReplaceAll(url.QueryEscape(cwd), "+", "%20"))
	return sessions, slices.ContainsFunc(sessions.list(), fs.DirEntry.IsDir)
}
