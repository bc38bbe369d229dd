# Follows timing.tcl, and writes what opensta.py reads: timing.tsv, with a record on each line.
set file [open timing.tsv w]
proc record {args} { puts $::file [join $args "\t"] }

proc record_paths {kind ends} {
  foreach end $ends {
    set pins {}
    foreach point [get_property $end points] {
      lappend pins [get_full_name [get_property $point pin]]
    }
    record $kind [get_property $end slack] {*}$pins
  }
}
record_paths path [find_timing_paths -group_count 3000 -sort_by_slack]

set enables {}
foreach gate $clock_gates { lappend enables {*}[gate_pin $gate $gate_enable_pin] }
if {[llength $enables]} { record_paths enable [find_timing_paths -to $enables] }

lassign {slew_max_rise slew_max_fall} rise fall
if {$is_old} { lassign {actual_rise_transition_max actual_fall_transition_max} rise fall }
foreach pin [get_pins */* -filter "direction == output"] {
  record slew [get_full_name $pin] [get_property $pin $rise] [get_property $pin $fall]
}
close $file
