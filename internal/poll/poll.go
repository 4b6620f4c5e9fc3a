// Package poll waits for what sends no notice, such as the end of another program's lock.
package poll

import "time"

const interval = 2 * time.Millisecond

// Until calls done, at least once, until it returns true or patience has run out.
// It returns the last answer.
func Until(patience time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(patience); !done(); time.Sleep(interval) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
