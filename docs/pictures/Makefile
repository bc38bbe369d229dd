# Draws the manual's pictures. It needs Graphviz and `npm install --global wavedrom`, and for
# `make reports` Chromium and the `lanner` command. `bench.papers` draws sapphire-12.svg.
STYLE := -Gfontname=Helvetica -Gfontsize=11 -Gpad=0.15 -Gnodesep=0.25 -Granksep=0.3 \
  -Gstyle=rounded -Gcolor=gray60 -Glabeljust=l \
  -Nfontname=Helvetica -Nfontsize=11 -Nshape=box -Nstyle=rounded,filled -Nfillcolor='\#dbe9f6' \
  -Nheight=0.35 -Efontname=Helvetica -Efontsize=9 -Earrowsize=0.7
WORK := ../../build/pictures
SHOOT := chromium --headless --hide-scrollbars $(CHROMIUM_FLAGS)

.PHONY: drawings reports
drawings: $(patsubst %.dot,%.svg,$(wildcard *.dot)) $(patsubst %.json5,%.svg,$(wildcard *.json5))

%.svg: %.dot
	dot -Tsvg $(STYLE) -o $@ $<

%.svg: %.json5
	wavedrom --input $< > $@

# The recording is some of the demo's images, each held for a few seconds.
SCENES := brick/00:80 gravel/00:30 brick/01:120 cat/00:40 gravel/03:15 coffee/01:90 gravel/05:45
$(WORK):
	lanner demo --out $@
	mkdir $@/frames
	n=0; for scene in $(SCENES); do for _ in $$(seq $${scene#*:}); do \
	  cp $@/images/test/$${scene%:*}.png $@/frames/$$((n += 1)).png; done; done

reports: | $(WORK)
	cd $(WORK) && lanner report tree.lanner images --camera 320x240 --verify 0 -o tree.html
	cd $(WORK) && lanner report filter.lanner frames --source-fps 10 --skip-unchanged -o video.html
	$(SHOOT) --window-size=1100,1545 --screenshot=report-tree.png $(WORK)/tree.html
	$(SHOOT) --window-size=1100,880 --screenshot=report-video.png $(WORK)/video.html
