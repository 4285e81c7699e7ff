from veilseq.cli import main

main()
