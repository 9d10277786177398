package schedule_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/schedule"
	"github.com/zkdocent/docent/zktest"
)

func ExampleSchedule_Run() {
	server := zktest.StartMemory()
	defer server.Close()
	c, err := client.Connect(context.Background(), server.ConnectString()) // or "zk1:2181,zk2:2181"
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	ctx, shutDown := context.WithCancel(context.Background())
	defer shutDown()
	s := schedule.New(c, "/cron/report", schedule.Every(100*time.Millisecond),
		schedule.WithCatchUp(math.MaxInt)) // By default a failed period gives way to the next.
	err = s.Run(ctx, func(_ context.Context, r schedule.Run) error {
		fmt.Println("attempt", r.Attempt) // both have the same r.Due
		if r.Attempt == 1 {
			return errors.New("the database is down")
		}
		shutDown()
		return nil
	})
	fmt.Println(errors.Is(err, context.Canceled))

	status, err := schedule.ReadStatus(context.Background(), c, "/cron/report")
	fmt.Println(status.Last.Outcome, status.Next.Sub(status.Last.Due), err)
	// Output:
	// attempt 1
	// attempt 2
	// true
	// succeeded 100ms <nil>
}

func ExampleCron() {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		log.Fatal(err)
	}
	spec := schedule.Cron("30 2 * * *", berlin)
	due := time.Date(2027, time.March, 27, 0, 0, 0, 0, berlin) // the next night has no 02:30
	for range 3 {
		due = spec.Next(due)
		fmt.Println(due)
	}
	// Output:
	// 2027-03-27 02:30:00 +0100 CET
	// 2027-03-28 03:00:00 +0200 CEST
	// 2027-03-29 02:30:00 +0200 CEST
}
