# Calls main and then idles. It has no _start, and sets neither sp, gp nor mstatus.FS.
	.text
	.align 2
	call main
	.rept 5
	nop
	.endr
idle:	nop
	j idle

	.section .data
	.global base0
base0:	.incbin "model0.bin"
