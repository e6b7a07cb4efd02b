package riverpeer

import (
	"fmt"
	"time"
)

// Tuning defaults to the fastest settings found on two cores. They are
// flags so that the peer can be tuned afresh on other hardware.
type Tuning struct {
	Cooldown   time.Duration `default:"2ms" help:"River's fetch cooldown."`
	Poll       time.Duration `default:"20ms" help:"River's fetch poll interval."`
	Workers    int           `default:"2000" help:"River's workers."`
	Pool       int32         `default:"16" help:"River's database connections."`
	Deliveries int           `default:"64" help:"River's connections to a receiver."`
	GOGC       int           `name:"gogc" default:"400" help:"River's GOGC, which buys speed with memory."`
}

func (t Tuning) String() string {
	return fmt.Sprintf("%d workers, fetch cooldown %s, poll interval %s, %d connections, %d to a receiver, GOGC %d",
		t.Workers, t.Cooldown, t.Poll, t.Pool, t.Deliveries, t.GOGC)
}

// Flags returns the arguments that give a Server this tuning.
func (t Tuning) Flags() []string {
	return []string{
		"--cooldown", t.Cooldown.String(), "--poll", t.Poll.String(),
		"--workers", fmt.Sprint(t.Workers), "--pool", fmt.Sprint(t.Pool), "--deliveries", fmt.Sprint(t.Deliveries), "--gogc", fmt.Sprint(t.GOGC),
	}
}
