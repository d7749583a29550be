id: rfosr_qt_tracks
label: QT GUI Tracks
category: '[RFOSR]/Sinks'
flags: [python]

parameters:
- id: max_tracks
  label: Tracks Listed
  dtype: int
  default: '100'
- id: gui_hint
  label: GUI Hint
  dtype: gui_hint
  hide: part

inputs:
- domain: message
  id: pdus

asserts:
- ${ max_tracks >= 1 }

templates:
  imports: import rfosr_gr
  make: |-
    rfosr_gr.qt_tracks(max_tracks=${max_tracks})
    ${gui_hint() % 'self.{}.widget'.format(id)}

documentation: |-
  Lists each transmitter with its latest verdict, those in alarm first, above the alarms.

  pdus: from the CUSUM detector or ADS-B Surveillance.

  Tracks Listed: those heard longest ago make way.

file_format: 1
