"""Keep each version of the files in work trees where agents are at work, and find out what made it.

`keeping` reads the files and stores their versions. `crediting` later holds each against the calls that ran
meanwhile, with what `evidence` and `scripts` find in those. `watching` ties the two to the disk's events.
"""
