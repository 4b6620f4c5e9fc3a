package creds

import "testing"

func TestNamesSecret(t *testing.T) {
	for name, want := range map[string]bool{
		"GH_TOKEN": true, "--api-key": true, "secretKey": true, "privateKey": true, "AWS_ACCESS_KEY": true, "DB_PASS": true,
		"bypass": false, "compat": false, "max_tokens": false, "hotkey": false, "": false,
	} {
		if NamesSecret(name) != want {
			t.Errorf("NamesSecret(%q) is not %v", name, want)
		}
	}
}
