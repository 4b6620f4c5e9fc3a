package creds

import "strings"

// NamesSecret reports whether a variable, flag or key called name holds a
// secret, however its words are joined: api_key, api-key or apiKey.
func NamesSecret(name string) bool {
	name = strings.ToLower(strings.ReplaceAll(name, "-", "_"))
	for _, word := range [...]string{"_pass", "_pat", "_pwd", "_dsn"} { // not bypass or compat
		if strings.HasSuffix(name, word) {
			return true
		}
	}
	name = strings.ReplaceAll(name, "_", "")
	for _, end := range [...]string{
		"token", "secret", "password", "passwd", "passphrase", "apikey", "accesskey", "secretkey", "privatekey",
		"credential", "credentials", "authorization", "bearer", "cookie",
	} {
		if strings.HasSuffix(name, end) {
			return true
		}
	}
	return false
}
