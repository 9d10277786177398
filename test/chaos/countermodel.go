package main

import (
	"context"
	"fmt"

	"github.com/anishathalye/porcupine"
)

// leaveDoubtsOpen lets each write in doubt take effect at any time after its call.
// After everything else is as good as never.
func leaveDoubtsOpen(history []porcupine.Operation) []porcupine.Operation {
	var end int64
	var rows int
	for _, op := range history {
		end, rows = max(end, op.Return+1), max(rows, op.ClientId+1)
	}
	for i := range history {
		if op := &history[i]; op.Output.(counterResult).unknown {
			op.Return, op.ClientId = end, rows // in the view, its worker has gone on
			rows++
		}
	}
	return history
}

type verb string

const get, add, set, swap verb = "Get", "Add", "Set", "CompareAndSet"

type counterOp struct {
	verb          verb
	arg, expected int64
}

type counterResult struct {
	value            int64
	swapped, unknown bool
}

func (op counterOp) apply(ctx context.Context, c integer) (result counterResult, err error) {
	result.value = op.arg
	switch op.verb {
	case get:
		result.value, err = c.Get(ctx)
	case add:
		result.value, err = c.Add(ctx, op.arg)
	case set:
		err = c.Set(ctx, op.arg)
	case swap:
		result.swapped, err = c.CompareAndSet(ctx, op.expected, op.arg)
	}
	return result, err
}

var counterModel = porcupine.Model{
	Init: func() any { return int64(0) },
	Step: func(state, input, output any) (bool, any) {
		value, op, result := state.(int64), input.(counterOp), output.(counterResult)
		switch {
		case op.verb == get:
			return result.unknown || result.value == value, value
		case op.verb == add:
			return result.unknown || result.value == value+op.arg, value + op.arg
		case op.verb == set:
			return true, op.arg
		case value == op.expected:
			return result.unknown || result.swapped, op.arg
		}
		return result.unknown || !result.swapped, value
	},
	Hash: func(state any) uint64 { return uint64(state.(int64)) },
	DescribeOperation: func(input, output any) string {
		op, result := input.(counterOp), output.(counterResult)
		args, answer := fmt.Sprint(op.arg), fmt.Sprint(result.value)
		switch op.verb {
		case get:
			args = ""
		case swap:
			args, answer = fmt.Sprint(op.expected, ", ", op.arg), fmt.Sprint(result.swapped)
		}
		if result.unknown {
			answer = "unknown"
		}
		return fmt.Sprintf("%s(%s) → %s", op.verb, args, answer)
	},
}
