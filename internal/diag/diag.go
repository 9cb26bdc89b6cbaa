// Package diag decides what becomes of the mistakes that the generators notice.
package diag

// A Policy says what to do about one kind of mistake.
type Policy uint8

// The policies.
const (
	Fail Policy = iota
	Warn
	Ignore
)

// Report returns err if the policy is to fail, and passes it to warn, if there is one, if it is to warn.
func Report(policy Policy, warn func(error), err error) error {
	if policy == Fail {
		return err
	}
	if policy == Warn && warn != nil {
		warn(err)
	}
	return nil
}
