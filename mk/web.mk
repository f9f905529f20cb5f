# The page's markup, style and script, as C initializers for report/web/document.c.

WEB_GENERATED := $(BUILD)/generated/web
WEB_STYLES := $(sort $(wildcard report/web/app/*.css))
WEB_MODULES := $(filter-out %/main.js,$(sort $(wildcard report/web/app/*.js))) report/web/app/main.js

$(BUILD)/command/report/web/document.o: $(addprefix $(WEB_GENERATED)/, \
	page.html.bytes page.css.bytes page.js.bytes page.css.sha256 page.js.sha256)

# The modules become one by losing their imports. So an import takes one line and renames nothing,
# top-level names are unique, and only main.js uses another module while it loads. Indents and
# lines of comment go too, so no string spans lines.
$(WEB_GENERATED)/page.js: $(WEB_MODULES)
	@mkdir -p $(@D)
	$(call say,bundle,$@)
	sed -E '/^import .*;$$/d; s/^ +//; /^(\/\/|\/\*\*$$|\* |\*\/?$$|\/\*\*.*\*\/$$)/d' $^ > $@

$(WEB_GENERATED)/page.css: $(WEB_STYLES)
	@mkdir -p $(@D)
	cat $^ > $@

$(WEB_GENERATED)/page.html: report/web/app/page.html
	@mkdir -p $(@D)
	cp $< $@

$(WEB_GENERATED)/%.bytes: $(WEB_GENERATED)/%
	od -An -v -tu1 $< | sed 's/[0-9][0-9]*/&,/g' > $@

# The page's security policy allows exactly this script and this style.
$(WEB_GENERATED)/%.sha256: $(WEB_GENERATED)/%
	sha256sum < $< | sed 's/ .*//; s/../0x&,/g' > $@
