package oteldocent

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/recipes"
)

const (
	stateKey   = attribute.Key("docent.state")
	recipeKey  = attribute.Key("docent.recipe")
	nameKey    = attribute.Key("docent.name")
	outcomeKey = attribute.Key("docent.outcome")
	reasonKey  = attribute.Key("docent.reason")

	// For spans alone.
	pathKey    = attribute.Key("docent.path")
	dueKey     = attribute.Key("docent.due")
	attemptKey = attribute.Key("docent.attempt")
)

const (
	outcomeOK          = "ok"
	outcomeFailed      = "failed"
	outcomeInterrupted = "interrupted"
	outcomeHeld        = "held"
	outcomeEmpty       = "empty"
	outcomeCanceled    = "canceled"
	other              = "other"
)

// A classifier names an error by the first entry that it matches.
type classifier []struct {
	err  error
	name string
}

func (c classifier) of(err error) string {
	for _, class := range c {
		if errors.Is(err, class.err) {
			return class.name
		}
	}
	return other
}

// names returns all that of can.
func (c classifier) names() []string {
	names := []string{other}
	for _, class := range c {
		names = append(names, class.name)
	}
	return names
}

var (
	waitOutcomes = classifier{
		{nil, outcomeOK},
		{queue.ErrEmpty, outcomeEmpty},
		{client.ErrClosed, "client_closed"},
		{client.ErrLost, "lost"},
		{context.DeadlineExceeded, "timeout"},
		{recipes.ErrHeld, outcomeHeld}, // which a timeout may match too
		{context.Canceled, outcomeCanceled},
		{client.ErrConnectionLost, "connection_lost"},
	}
	lossReasons = classifier{
		{client.ErrLeaseLapsed, "lease_lapsed"},
		{client.ErrSessionExpired, "session_expired"},
		{client.ErrNodeDeleted, "node_deleted"},
		{client.ErrClosed, "client_closed"},
	}
	retryReasons = classifier{
		{client.ErrThrottled, "throttled"},
		{client.ErrConnectionLost, "connection_lost"},
	}
)

// recipeLabel does not trust the name of a user's recipe to be one of a few.
func recipeLabel(recipe client.Recipe) client.Recipe {
	switch recipe {
	case client.RecipeMutex, client.RecipeMultiLock, client.RecipeSemaphore, client.RecipeReadLock, client.RecipeWriteLock,
		client.RecipeElection, client.RecipeQueue, client.RecipeBarrier, client.RecipeDoubleBarrier, client.RecipeShard, client.RecipeSchedule,
		client.RecipeConfig:
		return recipe
	default:
		return other
	}
}
