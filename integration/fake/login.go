package fake

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// Every made-up token holds one of these, so that a search finds any of them.
const (
	AccessMark  = "fake-access-"
	RefreshMark = "fake-refresh-"
)

// APIKey is the one API key that the server accepts.
const APIKey = "fake-api-key"

const (
	account    = "fake-account"
	grokIssuer = "https://auth.x.ai"
	grokClient = "b1a00492-073a-47ea-816f-4c329264a828" // the CLI looks its login up by this
)

// A Login is one sign-in and all the tokens that descend from it. Except at
// Google, a refresh token works once, and using it again revokes them all.
type Login struct {
	// File is the auth file.
	File string

	server   *Server
	provider string
	state    State
}

// State is a login as the server knows it.
type State struct {
	Access, Refresh string // the newest
	Refreshes       int    // that succeeded
	Revoked         bool
}

type grant struct {
	login  *Login
	expiry time.Time
}

// State returns the login's state now.
func (l *Login) State() State {
	l.server.mu.Lock()
	defer l.server.mu.Unlock()
	return l.state
}

// Revoke makes the server reject all of the login's tokens.
func (l *Login) Revoke() {
	l.server.mu.Lock()
	defer l.server.mu.Unlock()
	l.state.Revoked = true
}

// Expire ends an access token's life early.
func (s *Server) Expire(token string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.access, token)
}

// SetLifetime sets how long the access token from a refresh lasts.
func (s *Server) SetLifetime(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lifetime = d
}

// SetGrace makes new access tokens work for d past their expiry, short of Expire,
// so that a test of short lives does not depend on the machine's speed.
func (s *Server) SetGrace(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.grace = d
}

// Login signs in to provider, and writes its auth file under home, by rename
// and for home's owner. The access token has left to live, which may be negative.
func (s *Server) Login(t testing.TB, provider, home string, left time.Duration) *Login {
	t.Helper()
	l := &Login{server: s, provider: provider}
	s.mu.Lock()
	expiry := s.issue(l, left)
	access, refresh := l.state.Access, l.state.Refresh
	s.mu.Unlock()

	var name, data string
	stamp, now := expiry.UTC().Format(time.RFC3339Nano), time.Now().UTC().Format(time.RFC3339)
	switch provider {
	case "claude":
		name, data = ".claude/.credentials.json", fmt.Sprintf(
			`{"claudeAiOauth":{"accessToken":%q,"refreshToken":%q,"expiresAt":%d,"scopes":["user:inference","user:profile","user:mcp_servers"],"subscriptionType":"max"}}`,
			access, refresh, expiry.UnixMilli())
	case "codex":
		name, data = ".codex/auth.json", fmt.Sprintf(
			`{"auth_mode":"chatgpt","OPENAI_API_KEY":null,"tokens":{"id_token":%q,"access_token":%q,"refresh_token":%q,"account_id":%q},"last_refresh":%q}`,
			jwt(expiry, "identity"), access, refresh, account, now)
	case "gemini":
		name, data = ".gemini/oauth_creds.json", fmt.Sprintf(
			`{"access_token":%q,"refresh_token":%q,"token_type":"Bearer","expiry_date":%d}`, access, refresh, expiry.UnixMilli())
	case "grok":
		name, data = ".grok/auth.json", fmt.Sprintf(
			`{%q:{"key":%q,"auth_mode":"oidc","create_time":%q,"user_id":%q,"email":"operator@example.invalid","refresh_token":%q,"expires_at":%q,"oidc_issuer":%q,"oidc_client_id":%q}}`,
			grokIssuer+"::"+grokClient, access, now, account, refresh, stamp, grokIssuer, grokClient)
	case "agy":
		name, data = ".gemini/antigravity-cli/antigravity-oauth-token", fmt.Sprintf(
			`{"token":{"access_token":%q,"token_type":"Bearer","refresh_token":%q,"expiry":%q},"auth_method":"consumer"}`, access, refresh, stamp)
	default:
		t.Fatalf("no provider is called %q", provider)
	}
	l.File = filepath.Join(home, name)
	if err := install(home, l.File, data); err != nil {
		t.Fatal(err)
	}
	return l
}

func install(home, file, data string) error {
	info, err := os.Stat(home)
	if err != nil {
		return err
	}
	owner, temp := info.Sys().(*syscall.Stat_t), file+".new"
	err = errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(temp, []byte(data), 0o600))
	for path := temp; err == nil && path != filepath.Clean(home); path = filepath.Dir(path) {
		err = os.Chown(path, int(owner.Uid), int(owner.Gid))
	}
	return errors.Join(err, os.Rename(temp, file))
}

func (l *Login) rotates() bool { return l.provider != "gemini" && l.provider != "agy" }

// issue gives l new tokens. The caller holds s.mu.
func (s *Server) issue(l *Login, left time.Duration) time.Time {
	expiry := time.Now().Add(left)
	l.state.Access = AccessMark + rand.Text()
	if l.provider == "codex" {
		l.state.Access = jwt(expiry, l.state.Access)
	}
	if l.rotates() || l.state.Refresh == "" {
		l.state.Refresh = RefreshMark + rand.Text()
	}
	s.access[l.state.Access], s.refresh[l.state.Refresh] = grant{l, expiry.Add(s.grace)}, l
	return expiry
}

func jwt(expiry time.Time, signature string) string {
	claims := fmt.Sprintf(`{"exp":%d,"email":"operator@example.invalid","https://api.openai.com/auth":`+
		`{"chatgpt_account_id":%q,"chatgpt_plan_type":"plus","chatgpt_user_id":"fake-user"}}`, expiry.Unix(), account)
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"none","typ":"JWT"}`)) + "." + encode([]byte(claims)) + "." + signature
}

func (s *Server) accepts(token string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	g, ok := s.access[token]
	return token == APIKey || ok && !g.login.state.Revoked && time.Now().Before(g.expiry)
}

// presented returns the token in the body of r, which is JSON or a form.
func presented(r Request) string {
	var body struct {
		RefreshToken string `json:"refresh_token"`
		Token        string `json:"token"`
	}
	if json.Unmarshal([]byte(r.Body), &body) != nil {
		form, _ := url.ParseQuery(r.Body) // a garbled one holds no token
		body.RefreshToken, body.Token = form.Get("refresh_token"), form.Get("token")
	}
	return cmp.Or(body.RefreshToken, body.Token)
}

func (s *Server) renew(w http.ResponseWriter, r Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	token := presented(r)
	l := s.refresh[token]
	if l != nil && token != l.state.Refresh {
		l.state.Revoked = true
	}
	if l == nil || l.state.Revoked {
		if r.Host == "auth.openai.com" {
			refuse(w, http.StatusUnauthorized, "refresh_token_reused")
		} else {
			reply(w, http.StatusBadRequest, `{"error":"invalid_grant"}`)
		}
		return
	}
	expiry := s.issue(l, s.lifetime)
	l.state.Refreshes++
	body := fmt.Sprintf(`"access_token":%q,"token_type":"Bearer","expires_in":%d`, l.state.Access, s.lifetime/time.Second)
	if l.rotates() {
		body += fmt.Sprintf(`,"refresh_token":%q`, l.state.Refresh)
	}
	switch l.provider {
	case "claude":
		body += `,"scope":"user:inference user:profile user:mcp_servers"`
	case "codex":
		body += fmt.Sprintf(`,"id_token":%q`, jwt(expiry, "identity"))
	}
	reply(w, http.StatusOK, "{"+body+"}")
}

// revoke ends the login to which the presented refresh token belongs.
func (s *Server) revoke(w http.ResponseWriter, r Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if l := s.refresh[presented(r)]; l != nil {
		l.state.Revoked = true
	}
	reply(w, http.StatusOK, "{}")
}
