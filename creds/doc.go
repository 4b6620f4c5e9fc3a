// Package creds knows the agent providers: where each keeps its login, which
// part of it a jail may have, and what else its CLI needs in an empty HOME.
//
//	op := creds.Operator{Home: home, Environ: os.Environ()}
//	p, _ := creds.Find("claude")
//	login, err := p.ReadLogin(op)
//	// login.Lease holds the access token, and no refresh token.
//
// Each provider is one file, named for it, and one line in the table in
// provider.go.
//
// The package never writes the operator's login: only the provider's own CLI
// does. It reads logins from files alone, not from a keyring.
package creds
