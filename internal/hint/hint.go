// Package hint attaches the fix to an error, so that the command line can
// print the cause on one line and what to do about it on the next.
package hint

import "errors"

type hinted struct {
	error
	fix string
}

func (h hinted) Unwrap() error { return h.error }

// With returns err carrying fix, an imperative phrase in lower case.
// It returns nil if err is nil.
func With(err error, fix string) error {
	if err == nil {
		return nil
	}
	return hinted{err, fix}
}

// Of returns the outermost fix attached to err, or "".
func Of(err error) string {
	h, _ := errors.AsType[hinted](err)
	return h.fix
}
