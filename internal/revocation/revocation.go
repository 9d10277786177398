// Package revocation has the data that asks the owner of a ticket to let go.
package revocation

// Request is what Curator's Revoker writes over a ticket's data. Its holders
// match it exactly.
const Request = "__REVOKE__"

// Is reports whether a ticket's data is the request.
func Is(data []byte) bool { return string(data) == Request }
