package store

import (
	"crypto/sha256"
	"encoding/hex"
)

// Digest returns a file name that stands for text, which may be any path. Stored
// files are found by it, so it must never change.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}
