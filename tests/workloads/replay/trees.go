// Builds and sums trees on several goroutines, which keeps the collector and the scheduler's signals busy.
package main

import "fmt"

type tree struct {
	left, right *tree
	value       int
}

func build(depth, value int) *tree {
	if depth == 0 {
		return nil
	}
	return &tree{build(depth-1, 2*value), build(depth-1, 2*value+1), value}
}

func (t *tree) sum() int {
	if t == nil {
		return 0
	}
	return t.value + t.left.sum() + t.right.sum()
}

func main() {
	const workers = 4
	sums := make(chan int)
	for worker := 0; worker < workers; worker++ {
		go func() {
			sum := 0
			for round := 0; round < 300; round++ {
				sum += build(16, round).sum()
			}
			sums <- sum
		}()
	}
	for worker := 0; worker < workers; worker++ {
		fmt.Println(<-sums)
	}
}
