package creds

import (
	"strings"
	"testing"
)

func TestASlipInSettingsIsGivenItsLine(t *testing.T) {
	for text, format := range map[string]Format{
		"\ufeff\r\n// a\r\n{/* b\r\n*/ \"c\": 1,}\r\n": JSON,
		"\n\n{\n\"unclosed\n}":                         JSON,
		"\n# a\nb = 1\nc = bare\n":                     TOML,
	} {
		if _, err := Decode([]byte(text), format); err == nil || !strings.HasPrefix(err.Error(), "line 4: ") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}
