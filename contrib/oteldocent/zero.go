package oteldocent

import (
	"context"

	"github.com/zkdocent/docent/client"
)

// A time series that first appears with the value 1 has not risen, so an alert on its rise
// would miss the first event. These functions add 0 to each series ahead of that.

func (r *recorder) zeroClient(ctx context.Context) {
	r.connected.Add(ctx, 0, r.with())
	r.lateRenewals.Add(ctx, 0, r.with())
	for _, state := range []client.State{client.Connected, client.Suspended, client.Expired, client.Closed} {
		r.stateChanges.Add(ctx, 0, r.with(stateKey.String(state.String())))
	}
	for _, reason := range retryReasons.names() {
		r.retries.Add(ctx, 0, r.with(reasonKey.String(reason)))
	}
}

func (r *recorder) zeroRecipe(ctx context.Context, from source) {
	for _, reason := range lossReasons.names() {
		r.losses.Add(ctx, 0, r.withSource(from, reasonKey.String(reason)))
	}
	if from.recipe == client.RecipeSchedule {
		r.skips.Add(ctx, 0, r.withSource(from))
	}
	if from.recipe == client.RecipeQueue {
		r.deadLetters.Add(ctx, 0, r.withSource(from))
	}
	if from.recipe == client.RecipeSchedule || from.recipe == client.RecipeShard || from.recipe == client.RecipeQueue {
		for _, outcome := range []string{outcomeOK, outcomeFailed, outcomeInterrupted} {
			r.runCount.Add(ctx, 0, r.withSource(from, outcomeKey.String(outcome)))
		}
	}
}
