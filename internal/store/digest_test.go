package store

import "testing"

func TestDigestStaysAsEarlierReleasesWroteIt(t *testing.T) {
	if got := Digest("abc"); got != "ba7816bf8f01cfea414140de5dae2223" {
		t.Errorf("got %s", got)
	}
}
