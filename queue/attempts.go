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

// refund takes back the attempts of claims that were made together and never
// reached the user, or that a shutdown has cut short. Call it before their release, so that the next consumer
// reads the right count. It gives up when the session would have expired.
func (q store) refund(items ...*Item) {
	var owed []*Item
	for _, it := range items {
		if !it.accounted && !it.removed.Load() {
			it.accounted = true
			owed = append(owed, it)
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
		ops = append(ops, client.SetOp(item, it.content.data, it.content.stat.Version+1))
		ops = append(ops, discountOps(item)...) // for the claim
		ops = append(ops, discountOps(item)...) // for this write
	}
	err := q.useReceiptOf(ctx, &pin{generation: items[0].generation}, func(r *client.Receipt) error {
		_, err := q.client.Multi(ctx, append(ops, r.Op())...)
		return err
	})
	if half := len(items) / 2; half > 0 && (contested(err) || errs.IsAny(err, ErrTooLarge, client.ErrNoAuth)) {
		return errors.Join(q.discount(ctx, items[:half]), q.discount(ctx, items[half:]))
	}
	return errs.Ignore(err, client.ErrNoNode, errReplaced) // These errors mean that the item is gone.
}
