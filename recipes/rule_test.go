package recipes_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/line"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/internal/test/testkit"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/zktest"
)

func TestKindsThatLookAlikeAreToldApart(t *testing.T) {
	t.Parallel()
	c := zktest.Connect(t, zktest.Chroot(t))
	for i, kinds := range []struct{ shared, exclusive recipes.Kind }{
		{"job-", "solo-job-"},
		{"solo-job-", "job-"},
		{"v1", "v2"},
		{"v", "v2"},
		{"job", "job-"},
		{"job-", "job"},
		{"-job-", "job-"},
		{"7", "77"},
		{recipes.KindLock, "write-lock-"},
	} {
		t.Run(fmt.Sprint(kinds), func(t *testing.T) {
			ctx := testkit.Context(t)
			line := func(kind recipes.Kind) *recipes.Line {
				rule := recipes.Rule{Takes: kind, Shared: []recipes.Kind{kinds.shared}, Exclusive: []recipes.Kind{kinds.exclusive}}
				return recipes.NewLine(c, fmt.Sprint("/", i), rule)
			}
			shared, exclusive := line(kinds.shared), line(kinds.exclusive)

			alone, err := exclusive.TryAcquire(ctx)
			require.NoError(t, err)
			_, err = shared.TryAcquire(ctx)
			require.ErrorIs(t, err, recipes.ErrHeld)
			require.NoError(t, alone.Release())

			for range 2 {
				_, err = shared.TryAcquire(ctx)
				require.NoError(t, err)
			}
			_, err = exclusive.TryAcquire(ctx)
			require.ErrorIs(t, err, recipes.ErrHeld)
		})
	}
}

func TestAnUnlistedKindIsNotTakenForASharedOne(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	jobs := recipes.Rule{Takes: "job", Shared: []recipes.Kind{"job"}}
	for i, unlisted := range []recipes.Kind{"solo-job", "job-", "jobjob"} {
		path := fmt.Sprint("/", i)
		_, err := recipes.NewLine(c, path, recipes.Rule{Takes: unlisted}).Acquire(ctx)
		require.NoError(t, err)
		_, err = recipes.NewLine(c, path, jobs).TryAcquire(ctx)
		assert.ErrorIs(t, err, recipes.ErrIncompatible, unlisted)
	}
}

func TestBadRulesAreRefused(t *testing.T) {
	t.Parallel()
	ctx, c := testkit.Context(t), zktest.Connect(t, zktest.Chroot(t))
	job := []recipes.Kind{"job-"}
	for cause, rule := range map[string]recipes.Rule{
		"empty kind":                    {Shared: job},
		`"a/b-" has a slash`:            {Takes: "job-", Exclusive: []recipes.Kind{"a/b-"}},
		"U+000A":                        {Takes: "job\n"},
		"both shared and exclusive":     {Takes: "job-", Shared: job, Exclusive: job},
		`would be read as "d-__WRIT__"`: {Takes: recipes.KindWrite, Shared: []recipes.Kind{"d-__WRIT__"}},
	} {
		_, lineErr := recipes.NewLine(c, "/a", rule).TryAcquire(ctx)
		_, linesErr := line.NewMulti(c, []string{"/b", "/c"}, znodes.Rule(rule)).Contest().TryAcquire(ctx)
		for _, err := range []error{lineErr, linesErr} {
			assert.ErrorIs(t, err, client.ErrBadArguments, cause)
			assert.ErrorContains(t, err, cause)
		}
	}
}
