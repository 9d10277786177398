package main

import (
	"math/rand/v2"
)

func oneIn(n int) bool { return rand.N(n) == 0 }

func anyOf[T any](choices []T) T { return choices[rand.N(len(choices))] }

// someOf returns n of the choices, in random order.
func someOf[T any](choices []T, n int) (picked []T) {
	for _, i := range rand.Perm(len(choices))[:n] {
		picked = append(picked, choices[i])
	}
	return picked
}
