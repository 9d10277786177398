package queue

import (
	"context"
	"errors"
	"path"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
)

// attempts returns how many an item has had. Every claim must raise the version,
// which is its fence, and a version cannot be lowered. So the item's count of
// child creations says how many of its versions were no attempt.
func attempts(item client.Stat) int {
	return int(max(int64(uint32(item.Version))-creations(item), 0))
}

// discountOps takes one off an item's attempts. The child goes at once, so that
// any consumer can still delete the item, and nothing is left when one does.
func discountOps(item string) []client.Op {
	child := path.Join(item, "unused")
	return []client.Op{client.CreateOp(child, nil), client.DeleteOp(child, client.AnyVersion)}
}

// A tally is what a claim needs to change its item's count of attempts.
type tally struct {
	stored     []byte // the item's data, with any frame
	version    int32  // the item's, as the claim left it
	generation int64  // the czxid of the queue
	accounted  bool   // the attempt has been used by Consume, or taken back
}

// refund takes back the attempts of claims that were made together and never
// reached the user. Call it before their release, so that the next consumer
// reads the right count. It gives up when the session would have expired.
func (q store) refund(items ...*Item) {
	var owed []*Item
	for _, it := range items {
		if !it.accounted {
			it.accounted, owed = true, append(owed, it)
		}
	}
	if len(owed) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), owed[0].claim.Session().Timeout())
	defer cancel()
	if err := q.patient().discount(ctx, owed); err != nil {
		q.client.Logger().Warn("a claim that was not used counts as an attempt", "queue", q.dir, "error", err)
	}
}

// discount also raises each version, so that a consumer that has read the old
// count cannot claim with it.
func (q store) discount(ctx context.Context, items []*Item) error {
	var ops []client.Op
	for _, it := range items {
		item := q.itemPath(it.entry.name)
		once := discountOps(item)
		// One refund is for the claim, and one for this write.
		ops = append(append(append(ops, client.SetOp(item, it.stored, it.version)), once...), once...)
	}
	err := q.amend(ctx, items[0].generation, ops...)
	if half := len(items) / 2; half > 0 && (contested(err) || errs.IsAny(err, ErrTooLarge, client.ErrNoAuth)) {
		return errors.Join(q.discount(ctx, items[:half]), q.discount(ctx, items[half:]))
	}
	return errs.Ignore(err, client.ErrNoNode, errReplaced) // These errors mean that the item is gone.
}

// amend applies ops only to the queue that a claim was made in, and not to a
// later one with the same names.
func (q store) amend(ctx context.Context, generation int64, ops ...client.Op) error {
	return q.useReceipt(ctx, func(r *client.Receipt) error {
		_, stat, err := q.client.Exists(ctx, q.dir)
		if err != nil {
			return err
		} else if stat.Czxid != generation {
			return errReplaced
		}
		_, err = q.client.Multi(ctx, append(ops, r.Op())...)
		return err
	})
}
