// Package dockertest injects faults into the containers that test/docker/with-ensemble.sh has started.
package dockertest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/zkdocent/docent/zktest/internal/fourletter"
)

const (
	projectVariable = "DOCENT_DOCKER_PROJECT"
	size            = 3 // of the ensemble in docker-compose.yml
	pollInterval    = 100 * time.Millisecond
	commandTimeout  = time.Minute
)

// An Ensemble is the running containers of one Compose project. It is safe for
// concurrent use, but one test at a time should harm them.
type Ensemble struct {
	servers []*Server
}

// Attach finds the containers, which must all be running.
func Attach(ctx context.Context) (*Ensemble, error) {
	project := os.Getenv(projectVariable)
	if project == "" {
		return nil, errors.New("dockertest: " + projectVariable + " is not set: use make test-docker, or test/docker/with-ensemble.sh COMMAND")
	}
	e := new(Ensemble)
	for id := 1; id <= size; id++ {
		s, err := findServer(ctx, project, id)
		if err != nil {
			return nil, fmt.Errorf("dockertest: find server %d of %s: %w", id, project, err)
		}
		e.servers = append(e.servers, s)
	}
	return e, nil
}

// ConnectString names every server.
func (e *Ensemble) ConnectString() string {
	var addrs []string
	for _, s := range e.servers {
		addrs = append(addrs, s.Addr())
	}
	return strings.Join(addrs, ",")
}

// Servers returns the servers, whatever their state, in the order of the connect string.
func (e *Ensemble) Servers() []*Server { return slices.Clone(e.servers) }

// Leader waits until every server that is not killed, paused or disconnected
// serves under one leader, and returns that.
func (e *Ensemble) Leader(ctx context.Context) (*Server, error) {
	leader, _, err := e.awaitRoles(ctx)
	return leader, err
}

// Followers waits as Leader does, and returns the other servers.
func (e *Ensemble) Followers(ctx context.Context) ([]*Server, error) {
	_, followers, err := e.awaitRoles(ctx)
	return followers, err
}

// Heal undoes every fault, and waits until all the servers serve.
func (e *Ensemble) Heal(ctx context.Context) error {
	for _, s := range e.servers {
		if err := s.heal(ctx); err != nil {
			return err
		}
	}
	_, err := e.Leader(ctx)
	return err
}

func (e *Ensemble) awaitRoles(ctx context.Context) (*Server, []*Server, error) {
	for {
		sound := slices.DeleteFunc(e.Servers(), (*Server).harmed)
		byRole := make(map[fourletter.Role][]*Server)
		for _, s := range sound {
			role := s.port.Role(ctx)
			byRole[role] = append(byRole[role], s)
		}
		leaders, followers := byRole[fourletter.Leading], byRole[fourletter.Following]
		if len(sound) > size/2 && len(leaders) == 1 && len(followers) == len(sound)-1 {
			return leaders[0], followers, nil
		}
		select {
		case <-time.After(pollInterval):
		case <-ctx.Done():
			return nil, nil, fmt.Errorf("dockertest: wait until %v serve under one leader: %w", sound, ctx.Err())
		}
	}
}

// docker runs the command-line client and returns what it printed.
func docker(ctx context.Context, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "docker", args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%v: %w: %s", cmd, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(bytes.TrimSpace(out)), nil
}
