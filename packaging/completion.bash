# Completion for pftop. Needs the bash-completion package.
# shellcheck shell=bash disable=SC2207 # one word per completion

_pftop_options() {
	case $1 in
	report) echo --format --metric --output --with-source --all --num ;;
	ftrace) echo --file --all --num ;;
	diff) echo --fail-above --fail-below --metric --function ;;
	doctor) echo --debug ;;
	'')
		echo --pid --cgroup --duration --delay --freq --event --output --stream --no-replay --budget --source \
			--repeat --exact --roofline --with-source --debug
		;;
	esac
	echo --batch --mode --proginf --full-names --no-color --config --help --version
}

_pftop() {
	local cur prev words cword command='' choices='' i
	_init_completion -s || return

	for ((i = 1; i < cword; i++)); do
		case ${words[i]} in
		report | view | diff | ftrace | doctor) command=${command:-${words[i]}} ;;
		--)
			if [[ ! $command ]]; then
				_command_offset $((i + 1))
				return
			fi
			;;
		-[ptdFeom] | --pid | --cgroup | --duration | --delay | --freq | --event | --output | --mode) ((i++)) ;;
		--stream | --budget | --source | --repeat | --proginf | --debug | --config | --format) ((i++)) ;;
		-* | [0-9]*) ;;
		*)
			if [[ ! $command ]]; then
				_command_offset "$i"
				return
			fi
			;;
		esac
	done

	case $prev in
	-p | --pid) if [[ $cur == [!0-9]* ]]; then _pnames; else _pids; fi ;;
	--cgroup)
		cur=${cur:-/sys/fs/cgroup/}
		_filedir -d
		;;
	-o | --output | --stream | --debug | --config | -f | --file) _filedir ;;
	-m | --mode) choices='op mem pipeline' ;;
	--proginf) choices='detail yes no' ;;
	--source) choices='auto counters replay' ;;
	--format) choices='proginf ftrace pipeline loops json csv folded html pprof' ;;
	-t | --duration | -d | --delay | -F | --freq | -e | --event | --budget | --repeat | -num | --num) ;;
	--fail-above | --fail-below | --metric | --function) ;;
	*)
		if [[ $cur == -* ]]; then
			choices=$(_pftop_options "$command")
		elif [[ ! $command ]]; then
			COMPREPLY=($(compgen -W 'report view diff ftrace doctor' -- "$cur"))
			((${#COMPREPLY[@]})) || _command_offset "$cword"
		elif [[ $command != doctor ]]; then
			_filedir
		fi
		;;
	esac
	[[ ! $choices ]] || COMPREPLY=($(compgen -W "$choices" -- "$cur"))
}

complete -F _pftop pftop
