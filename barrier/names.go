package barrier

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/google/uuid"
)

// readyName is the child that opens a round in Curator's layout.
const readyName = "ready"

// A member's id is a [crypto/rand.Text].
var (
	ticketPattern = regexp.MustCompile(`^_c_[0-9a-f-]{36}-([A-Z2-7]{26,})-of-(\d{1,4})-member-(-?\d{9,10})$`)
	noticePattern = regexp.MustCompile(`^admitted-[A-Z2-7]{26,}$`)
)

func ticketMarker(id string, count int) string { return fmt.Sprintf("%s-of-%d-member-", id, count) }

func noticeName(id string) string { return "admitted-" + id }

// isCuratorMember also knows kazoo's, whose UUIDs have no hyphens.
func isCuratorMember(name string) bool { return uuid.Validate(name) == nil }

// A ticket is a member's node in the default layout.
type ticket struct {
	name   string
	id     string // of the member, through all its sessions
	count  int
	number int64
}

func parseTicket(name string) (_ ticket, ok bool) {
	parts := ticketPattern.FindStringSubmatch(name)
	if parts == nil {
		return ticket{}, false
	}
	count, _ := strconv.Atoi(parts[2]) // The pattern bounds both numbers.
	number, _ := strconv.ParseInt(parts[3], 10, 64)
	return ticket{name, parts[1], count, number}, true
}
