# Markup in a spreadsheet, in HTML, in Markdown and in SQL, all at once.
AWKWARD = "=1+1 <img src=x> **bold** ![a](b.png) :red[c] '\\ {x}"
