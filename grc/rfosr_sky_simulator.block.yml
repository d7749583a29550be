id: rfosr_sky_simulator
label: Sky Simulator
category: '[RFOSR]/Sources'
flags: [python]

parameters:
- id: sample_rate
  label: Sample Rate
  dtype: real
  default: 8e6
- id: duration
  label: Duration (s)
  dtype: real
  default: '60'
- id: aircraft
  label: Aircraft
  dtype: int
  default: '12'
- id: attack
  label: Attack
  dtype: enum
  default: "'sdr'"
  options: ["'sdr'", "'tuned_sdr'", "'transponder'", "'replay'", "'ghosts'", "''"]
  option_labels: [Takeover by an SDR, Takeover by a tuned SDR, Takeover by a transponder, Replay, Ghost fleet, None]
- id: attack_at
  label: Attack At (s)
  dtype: real
  default: '0'
  hide: ${ 'all' if attack == "''" else 'none' }
- id: seed
  label: Seed
  dtype: int
  default: '0'
  hide: part

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ 2e6 <= sample_rate <= 64e6 }
- ${ 0 <= attack_at < duration }
- ${ aircraft >= 1 }
- ${ seed >= 0 }

templates:
  imports: import rfosr_gr
  make: |-
    rfosr_gr.sky_simulator(
        sample_rate=${sample_rate},
        duration=${duration},
        aircraft=${aircraft},
        attack=${attack},
        attack_at=${attack_at},
        seed=${seed},
    )

documentation: |-
  Simulated Mode S traffic, as fast as it is taken. Add a Throttle to watch it in real time.

  out: complex samples, tagged as by a radio.

  Attack At (s): 0 is half way.
  Seed: the same seed gives the same sky.

file_format: 1
